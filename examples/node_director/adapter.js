// Lets ruleproof drive director.js: a JSON-RPC request on each line in, a reply on each line out.
const assert = require("node:assert");
const { Director, cardNumber, price } = require("./director.js");

let game, draws; // ruleproof supplies the luck, and the game must use all of it
const rng = { int: (low, high, n = draws.shift()?.value) => (assert(low <= n && n <= high, `no roll of ${n}`), n) };
const camel = (name) => name.replace(/ (.)/g, (_, letter) => letter.toUpperCase());
const offerOf = (given) => Object.fromEntries(given.map(({ name, value }) => [camel(name), value]));
const state = () => ({ ...game, threat: game.threat, bodies: game.bodies, card: cardNumber(game.offer) });
const methods = {
  start(given) { game = new Director(offerOf(given), rng); return state(); },
  step(given) { draws = given; game.tick(); assert(draws.length === 0, "a roll was not used"); return state(); },
  over: () => game.phase === "done",
  price: (species, level) => price(species.toLowerCase(), level),
};

require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const reply = (fields) => console.log(JSON.stringify({ jsonrpc: "2.0", id, ...fields }));
  try { reply({ result: methods[method](...params) ?? null }); }
  catch (error) { reply({ error: { code: method in methods ? -32000 : -32601, message: String(error) } }); }
});
