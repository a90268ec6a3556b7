import { createWorkerCommand } from './cli/commands/worker';
import { ERP_EXAMPLE } from './cli/example';
import { executeProgram } from './cli/execute';

void executeProgram(createWorkerCommand(ERP_EXAMPLE.module).name('npm run worker --'));
