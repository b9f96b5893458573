// A report in a file: its data are blocks of compressed JSON in the page itself.

async function unpack(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), c => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

const opened = new Map(); // the bundles last used

async function pictures(_, subject) {
  if (!subject.at) {
    throw new Error('This file has no room for these plots. For them, run mixwell report with --format svg and --variable.');
  }
  const [bundle, place] = subject.at;
  if (!opened.has(bundle)) opened.set(bundle, unpack('bundle-' + bundle));
  if (opened.size > 32) opened.delete(opened.keys().next().value);
  return (await opened.get(bundle))[place];
}

unpack('overview').then(overview => {
  document.title = overview.title + ' – mixwell report';
  new RunView(document.querySelector('main'), {pictures, eager: true}).show(overview);
}).catch(error => document.querySelector('main').append('The report cannot be read: ' + error.message));
