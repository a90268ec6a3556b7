import { detectMediaType } from '../../src/storage/files';

const PDF = '%PDF-1.7\n1 0 obj\n<<>>\nendobj\n%%EOF\n';
const detectType = (text) => detectMediaType(Buffer.from(text, 'latin1'));

test.each([
  ['nothing', ''],
  ['a newline', '\r\n'],
  ['a byte order mark', '\xef\xbb\xbf'],
  ['NUL bytes', '\0'.repeat(128)],
  ["a server's warning", '<br /><b>Notice</b>: Undefined index in invoice.php<br />'],
  ['1,023 spaces', ' '.repeat(1023)],
])('a PDF with %s before its header is a PDF', (_name, prefix) => {
  expect(detectType(prefix + PDF)).toBe('application/pdf');
});

test.each([
  ['a header after 1,024 bytes', ' '.repeat(1024) + PDF],
  ['text that mentions the header', 'A PDF starts with %PDF-1.7 and ends with %%EOF.'],
  ['a ZIP archive of a PDF', `PK\x03\x04${'\0'.repeat(26)}a.pdf${PDF}`],
  ['a tar archive of a PDF', `${'a.pdf'.padEnd(257, '\0')}ustar\x0000`.padEnd(512, '\0') + PDF],
])('%s is not a PDF', (_name, text) => {
  expect(detectType(text)).toBeUndefined();
});

test('an image that contains a PDF header is an image', () => {
  expect(detectType(`\x89PNG\r\n\x1a\n${PDF}`)).toBe('image/png');
});
