"""`cover` for JavaScript and TypeScript, under Vitest, Jest and `node --test`."""
