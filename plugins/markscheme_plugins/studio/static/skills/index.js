export { open } from "./editor.js";
export { list } from "./list.js";
