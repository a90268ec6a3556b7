import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { compileSamples, extractSamples } from '../docs/compile-samples';
import { listManualPages } from '../docs/pages';
import { RELEASE_COMMITS } from '../replay/releases';
import { BUILD_TIMEOUT_MS, buildRelease } from './build-release';

test.each(Object.entries(RELEASE_COMMITS))(
  "the samples of the %s manual compile against today's package",
  async (version, commit) => {
    const releaseDirectory = await buildRelease(version, commit);
    using directory = mkdtempDisposableSync(path.join(tmpdir(), 'perdure-samples-'));
    const projectDirectory = path.join(directory.path, 'samples');
    const samples = listManualPages(releaseDirectory).flatMap((page) =>
      extractSamples(path.join(releaseDirectory, page), projectDirectory),
    );
    expect(samples.length).toBeGreaterThan(30);
    expect(await compileSamples(projectDirectory, samples)).toEqual([]);
  },
  BUILD_TIMEOUT_MS,
);
