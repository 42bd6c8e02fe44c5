import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/', '**/bin/', '**/obj/'] },
  js.configs.recommended,
  {
    // Tests hand functions to pages, so they see both sets of globals.
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
];
