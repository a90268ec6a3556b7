const { default: Sequencer } = require('@jest/test-sequencer');

/** With no timings from an earlier run, Jest goes by file size, and would end on one of these alone. */
const SLOW = /\b(size|length|property|chaos|crash|waiting|streaming|quick)\.(test|slow)\.ts$/;

module.exports = class extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((a, b) => SLOW.test(b.path) - SLOW.test(a.path));
  }
};
