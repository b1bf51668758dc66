/** thread.ts and what it imports, as one script. build.js writes it. */
declare const source: string;
export default source;
