import { mkdir, rename, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { defineAgent, type CloseEvent } from 'perdure';
import { connect, type PerdureClient } from 'perdure/client';
import { exampleModel } from '../model';

const ARCHIVE_DIRECTORY = process.env.ARCHIVE_DIRECTORY ?? 'archive';
const { model, notice } = exampleModel(() => 'Thank you. Your feedback is recorded.');
let client: PerdureClient;

export default [
  defineAgent({
    name: 'feedback',
    model,
    instructions: 'Thank the user for their feedback.',
    idleTimeout: '10m',
  }),
];

export async function setup(): Promise<void> {
  console.log(notice);
  await mkdir(ARCHIVE_DIRECTORY, { recursive: true });
  client = await connect();
}

export function teardown(): Promise<void> {
  return client.close();
}

/** A repeated call replaces the same file, so it needs no deduplication. */
export async function onClose({ id, conversationId }: CloseEvent): Promise<void> {
  const exported = await client.open(conversationId).export();
  // The rename is atomic, so a crash leaves no partial archive.
  const temporaryPath = path.join(ARCHIVE_DIRECTORY, `${id}.tmp`);
  await writeFile(temporaryPath, JSON.stringify(exported), { flush: true });
  // A conversation id can contain "/".
  await rename(temporaryPath, path.join(ARCHIVE_DIRECTORY, `${encodeURIComponent(conversationId)}.json`));
}
