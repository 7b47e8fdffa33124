import { ApiError } from "./lib/api.js";
import { showStudio } from "./shell.js";
import { notifyError } from "./ui/notices.js";

// A call that no screen catches is still told to the user.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof ApiError) notifyError(event.reason);
  if (event.reason instanceof ApiError || event.reason?.name === "AbortError") event.preventDefault();
});

showStudio();
