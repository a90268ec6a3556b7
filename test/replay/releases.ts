/** The commit of each released version. What these versions stored must replay and continue. */
export const RELEASE_COMMITS = { '0.1.0': '5baff6988a8c90c1b6f331a311268a112428bab0' };
