// The dashboard: it asks the coordinator for news every second. The token is sent as
// a header, never as a cookie or in a URL's query, so no other site can borrow it.

const main = document.querySelector('main');
const notice = el('p', {id: 'notice', className: 'fault', hidden: true, role: 'status'});
const runTable = el('div', {id: 'runs'});
const workerTable = el('div', {id: 'workers'});
const detail = el('div', {id: 'run'});
const runPages = new Pager(8, listRuns);
const workerPages = new Pager(8, listWorkers);
const cores = el('p', {className: 'quiet'});
const board = el('div', {hidden: true},
  el('div', {className: 'board'},
    el('section', {}, el('h2', {}, 'Runs'), runTable, runPages.node),
    el('section', {}, el('h2', {}, 'Workers'), workerTable, workerPages.node, cores)),
  detail);
const tokenField = el('input', {type: 'password', id: 'token', autocomplete: 'off', required: true});
const signIn = el('form', {hidden: true, onsubmit: submit},
  el('h1', {}, 'mixwell'),
  el('p', {}, 'The command that serves this page said which file holds the users’ token.'),
  el('label', {}, 'Token ', tokenField), ' ', el('button', {}, 'Sign in'));
main.append(notice, signIn, board);
document.title = 'mixwell dashboard';

let runs = [];
let shown = null; // the run below the lists

function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  sessionStorage.setItem('token', token);
  history.replaceState(null, '', location.pathname);
}

function submit(event) {
  event.preventDefault();
  sessionStorage.setItem('token', tokenField.value.trim());
  tokenField.value = '';
  poll();
}

function say(text) {
  notice.textContent = text;
  notice.hidden = !text;
}

async function get(path, query = {}, signal) {
  const headers = {Authorization: 'Bearer ' + encodeURI(sessionStorage.getItem('token') ?? '')};
  const response = await fetch(`dashboard/${path}?${new URLSearchParams(query)}`, {headers, signal});
  if (!response.ok) throw Object.assign(new Error(await response.text()), {status: response.status});
  return response;
}

// put changes only the cells that differ, so that a click or a selection survives.
function put(place, fresh) {
  const [old, cells] = [place, fresh].map(node => [...node.querySelectorAll('td')]);
  if (old.length !== cells.length || !place.firstChild) place.replaceChildren(fresh);
  else old.forEach((cell, i) => cell.isEqualNode(cells[i]) || cell.replaceWith(cells[i]));
}

const moment = time => new Date(time).toLocaleString('en-GB', {dateStyle: 'medium', timeStyle: 'short'});

function listRuns(page) {
  put(runTable, table(['run', 'model', 'chains', 'draws', 'state', 'time left'], page.map(run => [
    button(run.id, () => open(run.id), run.id === shown?.id ? 'link chosen' : 'link'),
    el('span', {title: 'begun ' + moment(run.created)}, run.model), count(run.chains), count(run.stored),
    [run.going && el('progress', {value: run.share}), run.state], run.left,
  ])));
}

function listWorkers(page) {
  put(workerTable, table(['worker', 'cores', 'busy'], page.map(w => [el('span', {title: 'joined ' + moment(w.joined)}, w.name), w.cores, w.busy])));
}

function open(id) {
  shown?.leaving.abort();
  shown?.view.close();
  const leaving = new AbortController();
  const plots = (type, {name, second = ''}, more) => get('plots', {id, type, name, second, ...more}, leaving.signal);
  const body = el('div', {hidden: true});
  const waiting = el('p', {className: 'quiet'}, 'Summarising…');
  detail.replaceChildren(waiting, body);
  shown = {id, leaving, body, waiting, due: 0, view: new RunView(body, {
    pictures: async (type, subject) => (await plots(type, subject)).json(),
    pdf: async (type, subject, kind) => (await plots(type, subject, {kind, format: 'pdf'})).blob(),
  })};
  runPages.show();
  follow(shown);
}

// follow brings a run's view up to date, and then rests for longer than that took.
async function follow(it) {
  const run = runs.find(run => run.id === it.id);
  const stamp = JSON.stringify([run?.stored, run?.going]);
  if (it.busy || it.stamp === stamp || (run?.going && performance.now() < it.due)) return;
  it.busy = true;
  const began = performance.now();
  try {
    const text = await (await get('run', {id: it.id}, it.leaving.signal)).text();
    if (text !== it.text) it.view.show(JSON.parse(it.text = text));
    [it.waiting.hidden, it.body.hidden] = [true, false];
    await it.view.redraw();
    if (!it.view.overview.going || !run?.going) it.stamp = stamp;
  } catch (error) {
    if (error.status) {
      it.waiting.textContent = error.status === 409 ? 'Waiting for the first draws…' : error.message;
      [it.waiting.hidden, it.body.hidden, it.stamp] = [false, true, error.status === 409 ? null : stamp];
    }
  }
  it.due = performance.now() + 2 * (performance.now() - began);
  it.busy = false;
}

let timer;

async function poll() {
  clearTimeout(timer);
  takeToken();
  if (!sessionStorage.getItem('token')) {
    [signIn.hidden, board.hidden] = [false, true];
    return;
  }
  try {
    const status = await (await get('status')).json();
    [runs, signIn.hidden, board.hidden] = [status.runs, true, false];
    say('');
    const total = field => count(status.workers.reduce((sum, worker) => sum + worker[field], 0));
    cores.textContent = `${total('busy')} of ${total('cores')} cores busy`;
    workerPages.show(status.workers);
    runPages.show(runs);
    if (shown) follow(shown);
    else if (runs.length > 0) open((runs.find(run => run.going) ?? runs[0]).id);
  } catch (error) {
    say(error.status === 401 ? 'That token was refused.' : 'The coordinator does not answer. This is what it last said.');
    if (error.status === 401) sessionStorage.removeItem('token');
  }
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || poll(), 1000);
}

window.onhashchange = document.onvisibilitychange = poll;
poll();
