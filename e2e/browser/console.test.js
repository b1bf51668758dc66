// One process, so that all share one server and one browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { uninspected } from "./inspect.js";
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

test("every kind of page that was opened has been through the accessibility checker", () => assert.deepEqual(uninspected(), []));
