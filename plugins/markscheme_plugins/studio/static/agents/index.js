export { list } from "./list.js";
export { open } from "./panel.js";
