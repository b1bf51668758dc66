package console

// shape is the outline of an icon, as an SVG path in a square of 16.
type shape string

const (
	iconInbox    shape = "M2 9 4 3h8l2 6v4H2zM2 9h3.5l1 1.75h3l1-1.75H14"
	iconMissions shape = "M1.5 8h3l2-5 3 10 2-5h3"
	iconAgent    shape = "M4 5h8a2 2 0 0 1 2 2v4.5a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2zM8 5V2M5.75 8.5v1.5M10.25 8.5v1.5"
	iconUsage    shape = "M3.5 13.5v-5M8 13.5v-11M12.5 13.5V6"
	iconSettings shape = "M2 4.5h12M2 11.5h12M5.5 2.5v4M10.5 9.5v4"
	iconDown     shape = "M4.5 6.5 8 10l3.5-3.5"
	iconRight    shape = "M6.5 4.5 10 8l-3.5 3.5"
	iconFork     shape = "M4.5 2v12M4.5 10.5c0-3.5 7-1.5 7-6V2M9.5 4l2-2 2 2"
	iconPlus     shape = "M8 3.5v9M3.5 8h9"
	iconClock    shape = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 4.75V8l2.25 1.5"
	iconSearch   shape = "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2"
	iconClose    shape = "M4.5 4.5l7 7M11.5 4.5l-7 7"
	iconFolder   shape = "M2 3.5h4L7.5 5H14v8H2z"
	iconFile     shape = "M3.5 2H9l3.5 3.5V14h-9zM9 2v3.5h3.5"
)
