import { Command } from 'commander';
import { createJsonOption } from '../options';
import { print, printJson } from '../terminal';
import { withClient } from '../with-client';

export function createRegisterAttributesCommand(): Command {
  return new Command('register-attributes')
    .description("add Perdure's search attributes to the namespace")
    .addOption(createJsonOption())
    .action(({ json }: { json?: boolean }) =>
      withClient(async (client) => {
        const { namespace } = client;
        const added = await client.registerSearchAttributes();
        if (json) printJson({ namespace, added });
        else if (added.length === 0) print(`Namespace ${namespace} already has every attribute.`);
        else
          print(
            `Added ${added.join(', ')} to namespace ${namespace}. Restart workers and clients to use them.`,
          );
      }),
    );
}
