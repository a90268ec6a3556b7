import { InvalidArgumentError, Option, type Command } from 'commander';
import type { TelemetryOptions } from '../telemetry/options';
import { parsePort } from './options';

export interface LogSettings {
  level: 'debug' | 'info' | 'warn' | 'error';
  format: 'text' | 'json';
}

export interface TelemetrySettings extends Omit<TelemetryOptions, 'logs'> {
  log: LogSettings;
}

/** For local development: warnings and errors only, including error messages. */
export const LOCAL_TELEMETRY: TelemetrySettings = {
  log: { level: 'warn', format: 'text' },
  content: 'errors',
};
export const DEPLOYED_TELEMETRY: TelemetrySettings = {
  log: { level: 'info', format: 'text' },
  content: 'none',
};

export interface TelemetryFlags {
  logLevel?: LogSettings['level'];
  logFormat?: LogSettings['format'];
  telemetryPort?: number;
  telemetryHost?: string;
  telemetryContent?: TelemetryOptions['content'];
  tracesUrl?: string;
  tracesRatio?: number;
}

export function addTelemetryOptions(command: Command): Command {
  const options = [
    createEnvOption(
      '--log-level <level>',
      'debug, info (default), warn or error',
      createChoiceParser('debug', 'info', 'warn', 'error'),
    ),
    createEnvOption(
      '--log-format <format>',
      'text (default), or json on stdout',
      createChoiceParser('text', 'json'),
    ),
    createEnvOption(
      '--telemetry-port <port>',
      'serve /metrics, /healthz and /readyz; 0 takes a free port',
      parsePort,
    ),
    createEnvOption('--telemetry-host <host>', 'the interface for those (default: 127.0.0.1)', String),
    createEnvOption(
      '--traces-url <url>',
      'send spans over OTLP/HTTP, as to http://localhost:4318/v1/traces',
      String,
    ),
    createEnvOption('--traces-ratio <ratio>', 'the share of turns to trace (default: 1)', parseRatio),
    createEnvOption(
      '--telemetry-content <content>',
      'none (default); errors adds error messages; all adds messages and tool data to spans',
      createChoiceParser('none', 'errors', 'all'),
    ),
  ];
  return options.reduce((all, option) => all.addOption(option), command);
}

export function resolveTelemetrySettings(
  flags: TelemetryFlags,
  defaults: TelemetrySettings,
): TelemetrySettings {
  // A blank variable, as a compose file or `.env` leaves one, counts as unset.
  const definedFlags: TelemetryFlags = Object.fromEntries(
    Object.entries(flags).filter(([, value]) => value !== ''),
  );
  return {
    log: {
      level: definedFlags.logLevel ?? defaults.log.level,
      format: definedFlags.logFormat ?? defaults.log.format,
    },
    port: definedFlags.telemetryPort,
    host: definedFlags.telemetryHost,
    content: definedFlags.telemetryContent ?? defaults.content,
    traces:
      definedFlags.tracesUrl === undefined
        ? undefined
        : { url: definedFlags.tracesUrl, ratio: definedFlags.tracesRatio },
  };
}

/** `--log-level` is also `PERDURE_LOG_LEVEL`. */
function createEnvOption(flags: string, description: string, parse: (text: string) => unknown): Option {
  const option = new Option(flags, description).argParser((text) => text.trim() && parse(text.trim()));
  return option.env(`PERDURE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

function createChoiceParser(...choices: string[]): (text: string) => string {
  return (text) => {
    if (choices.includes(text.toLowerCase())) return text.toLowerCase();
    throw new InvalidArgumentError(`Expected one of ${choices.join(', ')}.`);
  };
}

function parseRatio(text: string): number {
  const ratio = Number(text);
  if (!(ratio >= 0 && ratio <= 1)) throw new InvalidArgumentError('Expected a number from 0 to 1.');
  return ratio;
}
