import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';
import architecture from './scripts/eslint-architecture.mjs';

/** For each directory or file in src, the other directories that it may import. */
const LAYERS = {
  core: [],
  workflows: ['core'],
  temporal: ['core'],
  providers: ['core'],
  'dev-server': ['core', 'agents'],
  storage: ['core', 'temporal'],
  streaming: ['core', 'temporal'],
  agents: ['core', 'providers'],
  mcp: ['core', 'providers', 'agents', 'storage'],
  'ai-sdk': ['core', 'providers', 'agents'],
  activities: ['core', 'streaming', 'temporal', 'storage', 'providers', 'agents'],
  telemetry: ['core', 'providers', 'agents', 'activities'],
  runtime: ['core', 'streaming', 'temporal', 'storage', 'agents', 'activities', 'telemetry', 'dev-server'],
  sdk: ['core', 'streaming', 'temporal', 'storage', 'agents'],
  console: ['core'],
  gateway: ['core', 'console', 'streaming', 'storage', 'agents', 'sdk'],
  testing: ['core', 'workflows', 'providers', 'agents', 'activities', 'runtime', 'sdk'],
  cli: ['core', 'agents', 'telemetry', 'dev-server', 'runtime', 'sdk', 'gateway', 'testing'],
  'index.ts': ['core', 'providers', 'agents'],
  'worker.ts': ['cli'],
  'client.ts': ['cli'],
  'demo.ts': ['cli'],
};

const vendorSdks = { regex: '^(openai|@anthropic-ai/)', message: 'Only providers import vendor SDKs.' };
const sdkInternals = {
  regex: '^@temporalio/[^/]+/(internal|lib)(/|$)',
  message: "Only runtime/sdk-compat imports the Temporal SDK's internals.",
};

function restrictPackages(files, ...patterns) {
  return { files, rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['**/dist', 'coverage', 'bench/results', '**/.perdure'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    rules: {
      '@typescript-eslint/no-unused-vars': [
        'error',
        { ignoreRestSiblings: true, ignoreUsingDeclarations: true },
      ],
    },
  },
  {
    files: ['**/*.{js,mjs,cjs}'],
    rules: { 'no-undef': 'off', '@typescript-eslint/no-require-imports': 'off' },
  },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': [
        'error',
        { ignoreRestSiblings: true, ignoreUsingDeclarations: true },
      ],
    },
  },
  {
    files: ['src/**/*.{ts,tsx}'],
    plugins: { architecture },
    rules: { 'architecture/layers': ['error', LAYERS], 'architecture/no-cycle': 'error' },
  },
  {
    files: ['src/**/*.{ts,tsx}'],
    ignores: ['src/cli/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        { selector: 'ImportExpression', message: "Use require: a user's Jest refuses import() by default." },
      ],
    },
  },
  {
    files: ['src/workflows/**'],
    rules: { '@typescript-eslint/no-floating-promises': ['error', { ignoreVoid: false }] },
  },
  restrictPackages(['src/**'], vendorSdks, sdkInternals),
  restrictPackages(['src/providers/**'], sdkInternals),
  restrictPackages(['src/runtime/sdk-compat/**'], vendorSdks),
  restrictPackages(['src/core/**'], { regex: '^(?!\\.|ms$)', message: 'core imports no package but ms.' }),
  // No workflow imports these.
  restrictPackages(['src/core/{options,options-schema,redaction}.ts'], {
    regex: '^(?!\\.|node:|zod$|fastest-levenshtein$)',
    message: 'These modules import no package but zod and fastest-levenshtein.',
  }),
  restrictPackages(['src/workflows/**'], {
    regex: '^(?!\\.|@temporalio/workflow$)',
    message: 'Workflows run in the sandbox, and import no package but @temporalio/workflow.',
  }),
  restrictPackages(['src/{sdk,storage,temporal}/**'], vendorSdks, sdkInternals, {
    regex: '^@temporalio/(worker|workflow|activity)$',
    message: 'The client must not load worker packages.',
  }),
  restrictPackages(['src/{gateway,cli}/**'], vendorSdks, sdkInternals, {
    regex: '^@temporalio/client$',
    message: 'Access conversations through sdk.',
  }),
);
