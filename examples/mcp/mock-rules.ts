import type { Reply, Turn } from '../mock/messages';

/** What plays the model when no key is set. It knows "Read <file>" and "Write <text> to <file>". */
export function notesRules({ question, results: [first] }: Turn): Reply {
  if (first) return first.result.success ? String(first.result.data).trim() : first.result.error.message;
  const [, content, target] = /^write (.+) to (\S+)$/i.exec(question) ?? [];
  if (target) return [{ name: 'files_write_file', input: { path: target, content } }];
  const [, path] = /^read (\S+)$/i.exec(question) ?? [];
  return [
    path
      ? { name: 'files_read_text_file', input: { path } }
      : { name: 'files_list_directory', input: { path: '.' } },
  ];
}
