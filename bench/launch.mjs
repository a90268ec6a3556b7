// Usage: node launch.mjs <script> [flags]. Installs the libraries that the script imports, and runs it.
import { installPackages } from './harness/install.mjs';

const [script] = process.argv.splice(2, 1);
process.env.OPENAI_AGENTS_DISABLE_TRACING = '1';
installPackages('libraries');
await import(`./${script}`);
