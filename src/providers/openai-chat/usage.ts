import type { Usage } from '../../core/usage';
import { computeUsage } from '../shared/reply';

/** OpenAI's fields, and the names that compatible servers use for the same counts. */
export interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
  num_cached_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
}

export function readChatUsage(counts: ChatUsage | null | undefined): Usage {
  const details = counts?.prompt_tokens_details;
  return computeUsage({
    ...counts,
    input_tokens: counts?.prompt_tokens,
    output_tokens: counts?.completion_tokens,
    input_tokens_details: {
      cached_tokens:
        details?.cached_tokens ||
        counts?.prompt_cache_hit_tokens ||
        counts?.cached_tokens ||
        counts?.num_cached_tokens ||
        counts?.cache_read_input_tokens,
      cache_write_tokens: details?.cache_write_tokens || counts?.cache_creation_input_tokens,
    },
  });
}
