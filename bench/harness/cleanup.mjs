/** Runs `job(register)`. Whatever it passes to `register` is stopped afterwards, last first, however the job ends. */
export async function withCleanup(job) {
  const resources = [];
  try {
    return await job((starting) => (resources.unshift(starting), starting));
  } finally {
    for (const { value } of await Promise.allSettled(resources)) await value?.stop();
  }
}
