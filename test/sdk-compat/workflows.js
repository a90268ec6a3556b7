const { patched } = require('@temporalio/workflow');

exports.isPatched = async () => patched('example');
