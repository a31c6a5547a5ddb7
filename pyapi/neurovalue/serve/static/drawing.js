// Elements, the board and the dial. Text always goes in as text.

export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A cell is [steps left, steps down] to the goal, which is at the lower left.
export function board(ball, aim) {
  const picture = shape("svg", { viewBox: "0 0 5 5", role: "img", "aria-label": "The board" });
  for (let left = 0; left < 5; left++) {
    for (let down = 0; down < 5; down++) {
      const aimed = aim && aim[0] === left && aim[1] === down;
      const kind = aimed ? "aim" : left + down === 0 ? "goal" : "";
      picture.append(shape("rect", { x: left, y: 4 - down, width: 1, height: 1, class: `cell ${kind}` }));
    }
  }
  if (ball) picture.append(shape("circle", { cx: ball[0] + 0.5, cy: 4.5 - ball[1], r: 0.32 }));
  return picture;
}

export function dial(guess, draw, spinMs) {
  const picture = shape("svg", { viewBox: "-100 -100 200 200", role: "img", "aria-label": "The dial" });
  picture.append(shape("circle", { r: 98, class: "face" }));
  for (let hour = 1; hour <= 12; hour++) {
    const angle = (hour * Math.PI) / 6;
    picture.append(shape("text", { x: 85 * Math.sin(angle), y: -85 * Math.cos(angle), class: "hour" }, hour));
  }
  const hand = (colour, hour) =>
    picture.appendChild(shape("line", { y2: -70, class: `hand ${colour}`, transform: `rotate(${30 * hour})` }));
  if (guess) hand("red", guess);
  if (draw) {
    const turns = [{ transform: "rotate(0deg)" }, { transform: `rotate(${1080 + 30 * draw}deg)` }];
    // It rests for the last fifth, so that the number can be read.
    hand("blue", draw).animate(turns, { duration: 0.8 * spinMs, easing: "ease-out" });
  }
  picture.append(shape("circle", { r: 5 }));
  return picture;
}
