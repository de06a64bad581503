// The encounter director, as the game runs it. It knows nothing of ruleproof.
const CARDS = require("./cards.json");

const TEMPLATES = {
  SKIRMISH: ["larva", "spitter"],
  TANK: ["carapace", "spitter", "spitter"],
  SUPPORT: ["mender", "carapace", "larva", "larva"],
};
const NODE_BUDGET = { REGULAR: 1, ELITE: 1.25, BOSS: 1.6 };
const EPSILON = 1e-9; // so that rounding cannot turn down an exact fit

const growth = (level) => 1 + 0.12 * (level - 1);
const price = (species, level) => CARDS[species].power * growth(level);
const bodyWorth = (species, level) => price(species, level) / CARDS[species].bodies;
const eliteWorth = (species, level) => 1.35 * bodyWorth(species, level + 3);
const premium = (species, level) => eliteWorth(species, level) - bodyWorth(species, level);
const least = (items, score) => items.reduce((best, item) => (score(item) < score(best) ? item : best));
const roundHalfUp = (x) => Math.round(x * (1 + 8 * Number.EPSILON)); // a half may have come out a hair short
const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

const SPECIES = Object.keys(CARDS);
const CHEAPEST_CARD = least(SPECIES, (species) => price(species, 1));
const CHEAPEST_BODY = least(SPECIES, (species) => bodyWorth(species, 1));

const tierFactor = (tier) => Math.max(0.8, 0.25 + 0.25 * tier);
const offerFactor = ({ tier, frontier }) => tierFactor(tier) * Math.max(0.5, 1 - 0.08 * Math.max(0, frontier - tier));
const frozenPower = (offer) => offer.anchor * offerFactor(offer);
const stakes = (offer) => NODE_BUDGET[offer.node] * (offer.swarming ? 1.15 : 1);

function paddedPower(offer) {
  const frozen = frozenPower(offer);
  return Math.min(3 * frozen, Math.max(frozen, 0.6 * offer.liveAnchor * tierFactor(offer.tier)));
}

/** The number on the offer card. */
function cardNumber(offer) {
  return paddedPower(offer) * stakes(offer);
}

/** Builds a squad, a pick for each tick. `rng.int(low, high)` includes both ends. */
class Director {
  constructor(offer, rng) {
    Object.assign(this, { offer, rng, phase: "fill", squad: [], spend: 0, cursor: 0 });
    this.slots = offer.swarming ? [CHEAPEST_BODY] : TEMPLATES[offer.template];
    this.frozenBudget = frozenPower(offer) * stakes(offer) * offer.roll;
    this.budget = paddedPower(offer) * stakes(offer) * offer.roll;
    const level = roundHalfUp(offer.squadLevel * offerFactor(offer) * (offer.veteran ? 1.2 : 1));
    this.lowLevel = Math.max(1, level - 1);
    this.topLevel = Math.max(1, level + 1);
    const leaders = offer.node === "REGULAR" ? [] : SPECIES.filter((species) => CARDS[species].canLead);
    this.reserve = Math.max(0, ...leaders.map((species) => premium(species, this.topLevel)));
  }

  get bodies() {
    return sum(this.squad.map((unit) => CARDS[unit.species].bodies));
  }

  get threat() {
    const worth = ({ species, level, leads }) => price(species, level) + (leads ? premium(species, level) : 0);
    return sum(this.squad.map(worth));
  }

  tick() {
    this[this.phase]();
  }

  rollLevel() {
    return this.rng.int(this.lowLevel, this.topLevel);
  }

  buy(species, level) {
    this.squad.push({ species, level, leads: false });
    this.spend += price(species, level);
  }

  /** Go round from the cursor to the first species that suits. */
  next(order, suits) {
    for (let k = 0; k < order.length; k++) {
      const slot = (this.cursor + k) % order.length;
      if (suits(order[slot])) {
        this.cursor = slot + 1;
        return order[slot];
      }
    }
  }

  fill() {
    const level = this.rollLevel();
    const left = this.frozenBudget - this.reserve - this.spend;
    const species = this.next(this.slots, (each) => price(each, level) <= left + EPSILON);
    if (species) this.buy(species, level);
    else this.phase = "guards";
  }

  guards() {
    if (this.bodies > 1) this.phase = "elevate";
    else this.buy(CHEAPEST_CARD, this.rollLevel());
  }

  elevate() {
    const able = this.squad.filter((unit) => CARDS[unit.species].canLead);
    if (this.offer.node !== "REGULAR" && able.length > 0) {
      const leader = least(able, (unit) => -bodyWorth(unit.species, unit.level));
      leader.leads = true;
      this.spend += premium(leader.species, leader.level);
    }
    this.phase = "pad";
    this.cursor = 0;
  }

  pad() {
    if (this.budget > this.frozenBudget + EPSILON) {
      const order = [...new Set([...this.slots, CHEAPEST_CARD])];
      const species = this.next(order, (each) => this.squad.some((unit) => unit.species === each));
      const level = this.rollLevel();
      if (this.spend + price(species, level) <= this.budget + EPSILON) return this.buy(species, level);
    }
    this.phase = "done";
  }
}

module.exports = { Director, cardNumber, price };
