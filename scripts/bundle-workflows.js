// Prebuilds the workflow bundle, so that workers do not run webpack at start-up.
require('../dist/runtime/workflow-bundle').prebuildWorkflowBundle();
