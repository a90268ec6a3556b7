interface ClaudeTraits {
  acceptsForcing: boolean;
  maxOutputTokens: number;
  contextWindow: number | undefined;
}

/** Also matches inside a Bedrock or Vertex id, and does not parse a date as a minor version. */
const CLAUDE_ID = /claude-(opus|sonnet|haiku|fable|mythos)-(\d+)(?:-(\d)(?!\d))?/;

/** The first version of each family to reject a forced tool choice. Unconfirmed ones count as rejecting. */
const REJECTS_FORCING_FROM: Record<string, number> = {
  opus: 55,
  sonnet: 55,
  haiku: 56,
  fable: 51,
  mythos: 0,
};

/** Only models with a published context window. For others the runtime relies on the API's overflow error. */
const CONTEXT_WINDOWS: readonly [RegExp, number][] = [
  [/^(haiku|sonnet|opus)-45$/, 200_000],
  [/^(sonnet-(46|50|55|56)|opus-(46|47|48|50|55)|fable-(50|51|52)|haiku-55)$/, 1_000_000],
];

export function getClaudeTraits(modelId: string): ClaudeTraits {
  const [, family, major, minor = '0'] = CLAUDE_ID.exec(modelId) ?? [];
  if (!family) return { acceptsForcing: true, maxOutputTokens: 8192, contextWindow: undefined };
  const version = Number(major) * 10 + Number(minor);
  return {
    acceptsForcing: version < (REJECTS_FORCING_FROM[family] ?? 0),
    // The API requires a limit. This one allows for thinking, and for a retry with double the limit.
    maxOutputTokens: 32_000,
    contextWindow: CONTEXT_WINDOWS.find(([models]) => models.test(`${family}-${version}`))?.[1],
  };
}
