import path from 'node:path';
import { defineAgent } from 'perdure';
import { mcpServer } from 'perdure/mcp';
import { exampleModel } from '../model';
import { notesRules } from './mock-rules';

const { model, notice } = exampleModel(notesRules);

const files = mcpServer({
  name: 'files',
  command: process.execPath,
  args: [
    require.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'),
    path.join(__dirname, 'notes'),
  ],
  only: ['list_directory', 'read_text_file', 'write_file'],
  trustHints: true,
  writes: { approval: true },
});

export default [
  defineAgent({
    name: 'notes',
    model,
    instructions: 'You read and write the notes of a shop. They are the files in the folder ".".',
    tools: [files],
  }),
];

export function setup(): void {
  console.log(notice);
}
