// Clicks and types on the page of run.json, and leaves the verdict in its title.
"use strict";
try {
  const visible = (selector, parent = document) =>
    [...parent.querySelectorAll(selector)].filter((element) => element.getClientRects().length > 0);
  const texts = (selector, parent) => visible(selector, parent).map((element) => element.textContent);
  const column = (index) => texts(`tr[data-row] td:nth-child(${index + 1})`);
  const click = (label) => visible("button").find((button) => button.textContent === label).click();
  const type = (text) => {
    document.getElementById("filter").value = text;
    document.getElementById("filter").dispatchEvent(new Event("input"));
  };
  const section = (title) => visible("section").find((one) => one.firstChild.textContent === title);
  const expect = (what, actual, expected) => {
    if (JSON.stringify(actual) === JSON.stringify(expected)) return;
    throw new Error(`${what}: ${JSON.stringify(actual)}, expected ${JSON.stringify(expected)}`);
  };

  const hostile = `"><img src=x onerror=alert(1)><\/script>`;
  expect("groups", texts(".group"), ["versus/q4_k", "model/q8_0_a8", "other"]);
  expect("a lane's name", texts(".key li", section("Speed against m")), [hostile, "qkern"]);
  expect("elements that load", document.querySelectorAll("[src], [href]:not([href^='#'])").length, 0);
  expect("requests", performance.getEntriesByType("resource").length, 0);

  type("-model/");
  const inFileOrder = ["2.00 us", "30.0 us", "900 ns", "1.20 ms", "15.0 us", "-", "10.0 us"];
  expect("times", column(1), inFileOrder);
  click("Time");
  expect("sorted in groups", column(1),
    ["900 ns", "2.00 us", "15.0 us", "30.0 us", "1.20 ms", "10.0 us", "-"]);
  document.getElementById("grouped").click();
  expect("no groups", texts(".group"), []);
  click("Time");
  expect("slowest first", column(1),
    ["1.20 ms", "30.0 us", "15.0 us", "10.0 us", "2.00 us", "900 ns", "-"]);
  document.getElementById("grouped").click();
  click("Time");
  expect("unsorted again", column(1), inFileOrder);

  click("Benchmark");
  type("QKERN_ versus");
  expect("by name", column(0).map((name) => name.split("/")[3]), ["1x64x64", "8x64x64", "32x64x64"]);
  expect("count", document.getElementById("count").value, "3 of 14 rows");
  expect("groups left", texts(".group"), ["versus/q4_k"]);
  expect("lanes left", texts(".key li", section("Speed against m")), ["qkern"]);
  expect("a chart of no such row", section("Where a model's time goes"), undefined);
  const points = () => visible("[data-row]", section("Speed against m")).length;
  expect("points", points(), 3);
  type("qkern_ -/32x");
  expect("points left", points(), 2);

  type("");
  expect("charts at first", visible("figure", section("Where a model's time goes")).length, 6);
  click("Show 1 more");
  expect("all charts", visible("figure", section("Where a model's time goes")).length, 7);
  click("versus/q4_k");
  expect("rows outside the folded group", column(0).length, 9);
  document.title = "passed";
} catch (error) {
  document.title = error.message;
}
