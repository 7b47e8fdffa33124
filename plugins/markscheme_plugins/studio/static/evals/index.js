export { list } from "./list.js";
export { open } from "./suite.js";
