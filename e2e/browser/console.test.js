// One process, so that all share one server and one browser.
import "./first-use.js";
import "./forms.js";
import "./definition.js";
import "./list.js";
import "./inbox.js";
import "./mission.js";
import "./usage.js";
import "./settings.js";
import "./text.js";
import "./looks.js";
import "./chat.js";
