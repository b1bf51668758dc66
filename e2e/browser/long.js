// A program whose mission has over 10,000 events.
for (let call = 1; call <= 5000; call++) {
  console.log(JSON.stringify({ type: "tool_start", data: { id: `${call}`, name: "count", args: { call } } }));
  console.log(JSON.stringify({ type: "tool_end", data: { id: `${call}`, content: `counted ${call}` } }));
}
console.log(JSON.stringify({ type: "text", data: "All counted." }));
