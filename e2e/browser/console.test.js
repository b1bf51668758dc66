// One process, so that all share one server and one browser.
import "./first-use.js";
import "./forms.js";
import "./definition.js";
import "./list.js";
import "./inbox.js";
import "./mission.js";
import "./mission-tree.js";
import "./mission-turns.js";
import "./mission-facts.js";
import "./agent.js";
import "./rehearsal.js";
import "./usage.js";
import "./settings.js";
import "./text.js";
import "./looks.js";
import "./chat.js";
