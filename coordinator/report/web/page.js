// Lays out one run, for a report and for the dashboard. Whatever came from a user
// enters the page through el, as a text node, or inside an SVG that Go has escaped.

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter(child => child || child === 0));
  return node;
}

const button = (text, onclick, className = '') => el('button', {type: 'button', onclick, className}, text);
const count = n => n.toLocaleString('en-GB');

function table(headings, rows, className = '') {
  const row = (tag, cells) => el('tr', {}, cells.map(cell => el(tag, {}, cell)));
  return el('div', {className: 'scroll'}, el('table', {className},
    el('thead', {}, row('th', headings)), el('tbody', {}, rows.map(cells => row('td', cells)))));
}

function save(blob, name) {
  const link = el('a', {href: URL.createObjectURL(blob), download: name});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function raster(svg, box) {
  const image = el('img', {src: URL.createObjectURL(svg)});
  await image.decode();
  const canvas = el('canvas', {width: 5 * box.width, height: 5 * box.height});
  canvas.getContext('2d').drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise(done => canvas.toBlob(done));
}

// A Pager shows a long list a page at a time.
class Pager {
  constructor(size, draw) {
    Object.assign(this, {size, draw, first: 0, list: [], node: el('div', {className: 'pager'})});
  }

  show(list = this.list, first = this.first) {
    Object.assign(this, {list, first: first < list.length ? first : 0});
    const last = Math.min(this.first + this.size, list.length);
    const move = (text, to, disabled) => Object.assign(button(text, () => this.show(this.list, to)), {disabled});
    const text = list.length ? `${count(this.first + 1)}–${count(last)} of ${count(list.length)}` : 'None.';
    if (text !== this.text) {
      this.text = text;
      const moves = [move('Previous', this.first - this.size, this.first === 0), move('Next', last, last === list.length)];
      this.node.replaceChildren(text, ...(list.length ? moves : []));
      this.node.hidden = list.length > 0 && list.length <= this.size;
    }
    this.draw(list.slice(this.first, last));
  }
}

// A Gallery holds the plots of one subject, and asks for them when it is in view.
class Gallery {
  constructor(source, type, subject) {
    Object.assign(this, {source, type, subject, stale: true, node: el('div', {className: 'plots empty ' + type})});
    this.watcher = new IntersectionObserver(entries => {
      this.visible = entries.at(-1).isIntersecting;
      this.load();
    }, {rootMargin: '500px'});
    this.watcher.observe(this.node);
  }

  async load() {
    if (!this.stale || this.loading || !(this.visible || this.source.eager)) return;
    Object.assign(this, {stale: false, loading: true});
    try {
      this.node.replaceChildren(...(await this.source.pictures(this.type, this.subject)).map(p => this.figure(p)));
    } catch (error) {
      if (!this.node.querySelector('figure')) this.node.replaceChildren(el('p', {className: 'quiet'}, error.message));
    }
    this.node.classList.remove('empty');
    this.loading = false;
    this.load();
  }

  figure({kind, svg}) {
    const drawing = new DOMParser().parseFromString(svg, 'image/svg+xml').documentElement;
    const box = drawing.viewBox.baseVal;
    const name = [this.subject.name, this.subject.second, kind].filter(Boolean).join('-').replace(/[^\p{L}\p{N}-]+/gu, '_');
    const blob = () => new Blob([svg], {type: 'image/svg+xml'});
    const formats = {svg: blob, png: () => raster(blob(), box)};
    if (this.source.pdf) formats.pdf = () => this.source.pdf(this.type, this.subject, kind);
    const buttons = Object.entries(formats).map(([format, make]) =>
      button(format.toUpperCase(), async () => save(await make(), name + '.' + format)));
    return el('figure', {className: `${kind} w${box.width}`, tabIndex: -1}, drawing, el('figcaption', {}, buttons));
  }
}

// A Shelf is a list of galleries. Those that stay from one showing to the next are
// kept, so that a live page does not flicker.
class Shelf {
  constructor(source, type, heading = () => []) {
    Object.assign(this, {source, type, heading, held: new Map(), node: el('div', {className: 'shelf ' + type})});
  }

  show(subjects) {
    const before = this.held;
    this.held = new Map();
    for (const subject of subjects) {
      const key = JSON.stringify([subject.name, subject.second]);
      let item = before.get(key);
      if (!item) {
        item = {gallery: new Gallery(this.source, this.type, subject), header: el('header')};
        item.node = el('article', {}, item.header, item.gallery.node);
      }
      item.header.replaceChildren(...this.heading(subject));
      before.delete(key);
      this.held.set(key, item);
    }
    for (const {gallery} of before.values()) gallery.watcher.disconnect();
    const nodes = [...this.held.values()].map(item => item.node);
    if (nodes.length !== this.node.children.length || nodes.some((node, i) => node !== this.node.children[i])) {
      this.node.replaceChildren(...nodes);
    }
  }

  galleries() { return [...this.held.values()].map(item => item.gallery); }
}

// A RunView shows a run. Its source has pictures(type, subject), and may have
// pdf(type, subject, kind). An eager one is asked for plots that are out of view too.
class RunView {
  constructor(root, source) {
    this.top = el('div');
    this.search = el('input', {type: 'search', placeholder: 'Search variables', ariaLabel: 'Search variables', oninput: () => this.filter(0)});
    this.order = el('select', {ariaLabel: 'Order of the table', onchange: () => this.filter(0)},
      el('option', {value: 'model'}, 'Table in order'), el('option', {value: 'worst'}, 'Table worst first'));
    this.table = el('div');
    this.captions = el('div', {className: 'quiet'});
    this.variables = new Shelf(source, 'variable', subject => this.heading(subject));
    this.pairs = new Shelf(source, 'pair');
    this.arrays = new Shelf(source, 'array');
    this.rows = new Pager(15, subjects => this.tabulate(subjects));
    this.cards = new Pager(10, subjects => this.variables.show(subjects));
    this.arrayPages = new Pager(12, subjects => this.arrays.show(subjects));
    this.record = el('div');
    const section = (id, title, ...body) => el('section', {id}, el('h2', {}, title), ...body);
    this.sections = {
      estimates: section('estimates', 'Estimates', this.table, this.rows.node, this.captions),
      variables: section('variables', 'Variables, worst first', el('p', {className: 'quiet hint'}, 'Point at a plot to save it.'), this.cards.node, this.variables.node),
      pairs: section('pairs', 'Most correlated pairs', this.pairs.node),
      arrays: section('arrays', 'Arrays', this.arrayPages.node, this.arrays.node),
      record: section('record', 'Repeating the run', this.record),
    };
    this.links = Object.keys(this.sections).map(id => button(id, () => this.sections[id].scrollIntoView(), 'link'));
    root.append(this.top, el('nav', {}, this.search, this.order, this.links), ...Object.values(this.sections));
  }

  galleries() { return [this.variables, this.pairs, this.arrays].flatMap(shelf => shelf.galleries()); }

  // redraw asks again for the plots in view, and for the others when they are.
  redraw() {
    return Promise.all(this.galleries().map(gallery => Object.assign(gallery, {stale: true}).load()));
  }

  close() { this.galleries().forEach(gallery => gallery.watcher.disconnect()); }

  show(overview) {
    const before = this.overview;
    const o = this.overview = {variables: [], worst: [], pairs: [], arrays: [], headings: [], ...overview};
    // A live page does not shuffle the plots that are being read.
    const reading = this.sections.variables.getBoundingClientRect().top < 0;
    if (o.going && reading && before?.variables.length === o.variables.length) o.worst = before.worst;
    for (const v of o.variables) v.key = searchKey(v.name);
    this.top.replaceChildren(el('h1', {}, o.title), el('p', {className: 'quiet'}, o.heading, ' ', o.ending), this.verdict(o));
    this.captions.replaceChildren(...(o.captions ?? []).map(text => el('p', {}, text)));
    this.sections.pairs.hidden = o.pairs.length === 0;
    this.sections.arrays.hidden = o.arrays.length === 0;
    Object.values(this.sections).forEach((section, i) => this.links[i].hidden = section.hidden);
    this.pairs.show(o.pairs);
    this.arrayPages.show(o.arrays);
    this.filter();
    if (!before || !o.going) this.record.replaceChildren(...describe(o.record));
  }

  verdict(o) {
    const known = new Set(o.variables.map(v => v.name));
    const item = (f, i, all) => el('li', {},
      f.variable && [known.has(f.variable) ? this.link(f.variable) : f.variable, ': '],
      f.label && el('b', {}, f.label + '. '), f.evidence,
      f.action && !(o.going && f.mild) && f.action !== all[i + 1]?.action && el('div', {className: 'action'}, f.action));
    const findings = (o.findings ?? []).map(item);
    const state = o.going ? 'going' : o.converged ? 'good' : 'bad';
    return el('section', {id: 'verdict', className: state},
      el('p', {className: 'lead'}, o.going && 'The run has not ended. So far: ', o.verdict),
      findings.length > 0 && el('ul', {}, findings),
      o.advice && el('ul', {}, o.advice.map(item)),
      (o.remarks ?? []).map(text => el('p', {className: 'quiet'}, text)));
  }

  // link leads to a variable's plots, wherever they are in the list.
  link(name) {
    return button(name, () => {
      if (!this.cards.list.some(v => v.name === name)) {
        this.search.value = '';
        this.filter();
      }
      const at = this.cards.list.findIndex(v => v.name === name);
      this.cards.show(this.cards.list, at - at % this.cards.size);
      this.variables.node.children[at % this.cards.size].scrollIntoView();
    }, 'link name');
  }

  filter(first) {
    const o = this.overview, wanted = searchKey(this.search.value);
    const matching = list => [...list.filter(v => v.key === wanted), ...list.filter(v => v.key !== wanted && v.key.includes(wanted))];
    const worst = matching(o.worst.map(i => o.variables[i]));
    this.rows.show((this.order.value === 'worst' ? worst : matching(o.variables)).filter(v => v.cells), first);
    this.cards.show(worst, first);
  }

  tabulate(subjects) {
    const faults = subjects.some(v => v.fault);
    const rows = subjects.map(v => [this.link(v.name), ...v.cells, ...(faults ? [fault(v)] : [])]);
    this.table.replaceChildren(table(['', ...this.overview.headings, ...(faults ? [''] : [])], rows, 'figures'));
  }

  heading(v) {
    const figures = ['mean', 'sd', 'R-hat', 'ESS bulk', 'ESS tail']
      .map(name => [name, v.cells?.[this.overview.headings.indexOf(name)]])
      .filter(([, cell]) => cell && cell !== '-').map(([name, cell]) => el('span', {}, name + ' ', el('b', {}, cell)));
    const aside = !v.cells ? 'not monitored' : v.rough && 'drawn roughly; for a paper, use mixwell report --variable';
    return [el('h3', {}, v.name), fault(v), ...figures, aside ? el('span', {}, aside) : ''];
  }
}

const searchKey = text => text.toLowerCase().replace(/\s/g, '');
const fault = v => v.fault ? el('span', {className: v.mild ? 'fault mild' : 'fault'}, v.fault) : '';

function describe(record) {
  const part = (title, content, make) => content ? [el('h3', {}, title), make(content)] : [];
  return [
    el('dl', {}, record.facts.flatMap(([name, value]) => [el('dt', {}, name), el('dd', {}, value)])),
    ...part('Command', record.command, text => el('pre', {id: 'command'}, text)),
    ...part('Model', record.model, text => el('pre', {id: 'model'}, text)),
    ...part('Data', record.data, ([headings, ...rows]) => table(headings, rows, 'narrow')),
    ...part('Starts', record.starts, ([headings, ...rows]) => table(headings, rows, 'figures')),
    el('p', {className: 'quiet'}, record.omitted),
  ];
}
