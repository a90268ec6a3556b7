/** Matches only the part to redact. `isCredential` excludes a match that is ordinary text. */
export type CredentialPattern = RegExp | { pattern: RegExp; isCredential(match: string): boolean };

/** The kinds of key and token that identify something, and grant no access. */
export const IDENTIFIER_KINDS =
  'primary|foreign|unique|duplicate|issue|project|idempotency|partition|sort|cache|object|row|record|routing|lookup|public|page|unexpected';

/** A word that follows a credential's name in a sentence: "token: expired", "Bearer authentication". */
const PROSE_WORD =
  /^(?:[A-Z]?[a-z]{2,14}(?:ed|ing|ions?|ments?|ates?|ials?|ity|ities|ly|[ae]nce)|invalid|unknown|mismatch|incorrect|cannot|should|minimum|maximum|length|identifier)[.:)]?$/;
const ASSIGNMENT = `["']? ?[=:] ?["']?`;
const VALUE = `[^\\s"'&,;]{6,}`;
const NOT_AN_IDENTIFIER = `(?<!(?:${IDENTIFIER_KINDS})[-_ ]?)`;

const isNotProse = (match: string): boolean => !PROSE_WORD.test(match);
const createValuePattern = (name: string, flags = 'gi'): CredentialPattern => ({
  pattern: new RegExp(`(?<=(?:${name})${ASSIGNMENT})${VALUE}`, flags),
  isCredential: isNotProse,
});

const BEARER_TOKEN = { pattern: /(?<=\bBearer )[\w.~+/=-]{12,}/gi, isCredential: isNotProse };

/** Credential formats, by the source of the text. */
export const CREDENTIAL_PATTERNS = {
  /** Errors from user code: URL credentials, authorization headers, `name=value` pairs and known key prefixes. */
  thrownError: [
    /(?<=:\/\/)[^\s/@]*:(?!\d+\?)[^\s/]*(?=@)/g,
    /(?<=authorization["']? ?[=:] ?["']?(?:Bearer|Basic|Token) )[\w.~+/=-]{8,}/gi,
    BEARER_TOKEN,
    {
      pattern: /(?<=\bBasic )[\w+/-]{8,}={0,2}/gi,
      isCredential: (match) => /^[ -~]*:[ -~]*$/.test(Buffer.from(match, 'base64').toString('latin1')),
    },
    createValuePattern(`secret|password|passwd|pwd|signature|${NOT_AN_IDENTIFIER}token`),
    createValuePattern(`(?:api|access|secret|private|auth|account|license|signing|encryption) ?key`),
    createValuePattern(`[-_?&]${NOT_AN_IDENTIFIER}key`),
    // Any other key is a credential only if it has a long run of letters and digits.
    {
      pattern: new RegExp(`(?<=${NOT_AN_IDENTIFIER}key${ASSIGNMENT})${VALUE}`, 'gi'),
      isCredential: (match) =>
        match.match(/[a-z\d]{16,}/gi)?.some((run) => /\d/.test(run) && /\D/.test(run)) ?? false,
    },
    /\b(?:[sr]k[-_]|gh[pousr]_|xox[a-z]-|AKIA|eyJ)[\w.-]{12,}/g,
  ],
  /** Providers echo partly masked keys, and a user-supplied SDK client may hold a key that Perdure cannot read. */
  providerError: [/\bsk-[\w*.-]{6,}|(?<=:\/\/)[^\s/@]+(?=@)/g, BEARER_TOKEN],
} satisfies Record<string, CredentialPattern[]>;
