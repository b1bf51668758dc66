// One process, so that all share one server and one browser.
import "./paths.js";
import "./text.js";
import "./looks.js";
import "./chat.js";
