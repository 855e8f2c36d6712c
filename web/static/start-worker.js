import start from "./worker.js";

// Reported as an error event, which the page hears; a rejected promise would pass unseen.
start().catch(reportError);
