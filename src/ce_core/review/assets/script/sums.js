// The validators of the ready-made schemas, as in `ce_core/schemas.py`, so that a person sees at once whether a bill
// adds up. Each takes a record and returns Python's message, or null. A test holds the two versions to each other.

const isAmong = (amount, ...sums) => sums.some((sum) => Math.abs(amount - sum) < 0.005);

function billFault({ items, subtotal, discount, charges, tax, rounding, total }) {
  const sum = items.reduce((before, item) => before + item.amount, 0);
  if (subtotal != null && !isAmong(subtotal, sum, sum - (tax ?? 0)))
    return `the items add up to ${sum.toFixed(2)}, and the subtotal is ${subtotal.toFixed(2)}`;
  const net = sum - Math.abs(discount ?? 0) + (charges ?? 0) + (rounding ?? 0);
  const gross = net + (tax ?? 0);
  return isAmong(total, net, gross)
    ? null
    : `the amounts add up to ${gross.toFixed(2)}, and the total is ${total.toFixed(2)}`;
}

const changeFault = ({ paid, change, total }) =>
  paid && change && !isAmong(total, paid - Math.abs(change))
    ? `${paid.toFixed(2)} less the change is not the total of ${total.toFixed(2)}`
    : null;

/** By the names in `ce_core.schemas.SCHEMAS`. */
export const SUMS = { invoice: billFault, receipt: (record) => billFault(record) ?? changeFault(record) };
