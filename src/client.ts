import { createRunCommand } from './cli/commands/run';
import { ERP_EXAMPLE } from './cli/example';
import { executeProgram } from './cli/execute';

void executeProgram(createRunCommand(ERP_EXAMPLE.agent).name('npm run client --'));
