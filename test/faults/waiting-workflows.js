const { condition, defineSignal, setHandler } = require('@temporalio/workflow');

exports.waitForDelivery = async function waitForDelivery() {
  let result;
  setHandler(defineSignal('deliver'), (data) => void (result = data));
  await condition(() => result !== undefined);
  return result;
};
