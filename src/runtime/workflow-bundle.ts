import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { version as sdkVersion } from '@temporalio/worker/package.json';
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

/** A bundle loads only on the SDK version that built it, so the file name includes that version. */
function getPrebuiltBundlePath(): string {
  return join(dirname(require.resolve('../../dist/index.js')), `workflow-bundle-${sdkVersion}.js`);
}

/** The code of Perdure's workflows, for the installed Temporal SDK. */
export async function bundleWorkflows(): Promise<string> {
  const workflowsPath = require.resolve('../../dist/workflows/bundle.js');
  const payloadConverterPath = require.resolve('../../dist/temporal/encryption/sandbox-payload-converter.js');
  const failureConverterPath = require.resolve('../../dist/temporal/encryption/sandbox-failure-converter.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    payloadConverterPath,
    failureConverterPath,
    logger: new DefaultLogger('ERROR'),
    // Evaluated once and frozen, not once for each conversation. They keep no state at module level.
    preloadModules: [workflowsPath, payloadConverterPath, failureConverterPath],
    webpackConfigHook: (config) => ({
      ...config,
      devtool: 'inline-nosources-cheap-source-map',
      output: {
        ...config.output,
        devtoolModuleFilenameTemplate: ({ resourcePath }: { resourcePath: string }) => basename(resourcePath),
      },
    }),
  });
  return code;
}

export async function prebuildWorkflowBundle(): Promise<void> {
  await writeFile(getPrebuiltBundlePath(), await bundleWorkflows());
}

export function loadWorkflowBundle(): Promise<string> {
  return existsSync(getPrebuiltBundlePath()) ? readFile(getPrebuiltBundlePath(), 'utf8') : bundleWorkflows();
}
