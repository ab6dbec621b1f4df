import js from "@eslint/js";

/** Rejects the module syntax that hv_script_bundle_modules() does not support. */
const bundleSyntaxRule = {
  create(context) {
    const message = "render/page/script_data.c bundles only `export DECLARATION` and `import { name }`.";
    const report = (node) => context.report({ node, message });
    const isPlainImport = ({ imported, local }) => imported?.name === local.name;
    return {
      ImportDeclaration(node) {
        if (!node.specifiers.length || !node.specifiers.every(isPlainImport)) report(node);
      },
      "ImportExpression, ExportSpecifier, ExportAllDeclaration, ExportDefaultDeclaration": report,
    };
  },
};

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["render/**/*.js"],
    plugins: { heapvis: { rules: { "bundle-syntax": bundleSyntaxRule } } },
    rules: {
      // tsc reports undefined names, and has the declarations of the browser's globals.
      "no-undef": "off",
      "heapvis/bundle-syntax": "error",
    },
  },
];
