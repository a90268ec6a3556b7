// The SDK takes a worker's converters only as the path of a module, which it loads with `require`.
import { randomUUID } from 'node:crypto';
import { createRequire, registerHooks } from 'node:module';
import { failureConverter } from '../temporal/encryption/failure-converter';
import { payloadConverter } from '../temporal/encryption/payload-converter';

export { failureConverter, payloadConverter };

let modulePath: string | undefined;

/** The path of a module that exports `payloadConverter` and `failureConverter`. */
export function getConverterModulePath(): string {
  // In an application that is built to one file, this module has no `filename`.
  return (modulePath ??= module.filename ?? registerVirtualModule());
}

/** The hooks stay registered, since the SDK loads the module again for the client that activities use. */
function registerVirtualModule(): string {
  const url = `perdure:converters-${randomUUID()}`;
  registerHooks({
    resolve: (specifier, context, nextResolve) =>
      specifier === url ? { url, shortCircuit: true } : nextResolve(specifier, context),
    load: (loadedUrl, context, nextLoad) =>
      loadedUrl === url
        ? { format: 'commonjs', source: '', shortCircuit: true }
        : nextLoad(loadedUrl, context),
  });
  Object.assign(createRequire(process.execPath)(url) as object, { failureConverter, payloadConverter });
  return url;
}
