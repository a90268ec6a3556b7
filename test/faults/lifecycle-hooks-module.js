// For worker-process.js. Version 1 is killed in its first attempt.
module.exports = ({ version, recordEffect }) => ({
  onTurnEnd({ id, result }) {
    recordEffect(`${version} ${id} ${result.text}`);
    if (version === 1) process.kill(process.pid, 'SIGKILL');
  },
});
