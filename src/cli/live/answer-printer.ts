import { createLogUpdate } from 'log-update';
import wrapAnsi from 'wrap-ansi';
import { print, stripControlCharacters, printJson, setFooter } from '../terminal';

/**
 * Prints the model's text, so that only committed text remains on stdout. On a TTY, the uncommitted draft is
 * redrawn in place. A pipe cannot erase output, so it receives only committed text.
 */
export class AnswerPrinter {
  private readonly redraw = process.stdout.isTTY
    ? createLogUpdate(process.stdout, { showCursor: true })
    : undefined;
  private draft = '';
  /** Buffered until it is known not to be the JSON text of an `output`. */
  private committedText = '';
  private isDrawn = false;

  append(text: string): void {
    this.draft += text;
    this.show();
  }

  discardDraft(): void {
    this.draft = '';
    this.show();
  }

  commitDraft(): void {
    if (this.draft) this.committedText = this.getPendingText();
    this.draft = '';
  }

  replace(committed: string): void {
    this.committedText = committed;
  }

  /** Prints `committedText`, or `output` instead if it is defined. Discards the draft. */
  flush(output?: unknown): void {
    const { committedText } = this;
    this.committedText = '';
    this.discardDraft();
    if (output !== undefined) printJson(output);
    else if (committedText) print(committedText);
  }

  private getPendingText(): string {
    return [this.committedText, this.draft].filter(Boolean).join('\n');
  }

  private show(): void {
    const { redraw } = this;
    if (!redraw) return;
    const text = truncateToScreen(stripControlCharacters(this.getPendingText()));
    if (text) {
      setFooter({ hide: () => redraw.clear(), show: () => redraw(text) });
      redraw(text);
    } else if (this.isDrawn) {
      setFooter(undefined);
      redraw.clear();
    }
    this.isDrawn = text !== '';
  }
}

/** Lines that scrolled off screen cannot be erased, and log-update miscounts wide characters and tabs. */
function truncateToScreen(text: string): string {
  const [rows, columns] = [process.stdout.rows || 24, process.stdout.columns || 80];
  const tail = text
    .split('\n')
    .slice(-rows)
    .join('\n')
    .slice(-rows * columns)
    .replaceAll('\t', '    ');
  const lines = wrapAnsi(tail, columns, { hard: true, trim: false }).split('\n');
  return lines.slice(-Math.max(1, rows - 2)).join('\n');
}
