import { createDemoCommand } from './cli/commands/demo';
import { ERP_EXAMPLE } from './cli/example';
import { executeProgram } from './cli/execute';

void executeProgram(createDemoCommand(ERP_EXAMPLE).name('npm start --'));
