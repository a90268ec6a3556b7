/** With a worker serving `agents.ts`: npx jiti examples/invoice-extraction/extract.ts [file] */
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { connect } from 'perdure/client';
import { invoiceExtractor } from './agents';

async function main(file = path.join(__dirname, 'invoice.txt')): Promise<void> {
  const text = await readFile(file, 'utf8');
  const client = await connect({ onWaiting: console.error });
  try {
    // Passing the agent, not its name, types the result by its `output` schema.
    const invoice = await client.extract(invoiceExtractor, text);
    console.log(JSON.stringify(invoice, null, 2));
  } finally {
    await client.close();
  }
}

main(process.argv[2]).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
