import js from "@eslint/js";

// Maven's reports come with scripts that are not ours.
export default [{ ignores: ["java/**/target/"] }, js.configs.recommended];
