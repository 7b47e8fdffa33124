// Not a module, so that it runs before the first paint. The key is that of lib/storage.js.
document.documentElement.dataset.theme =
  localStorage.getItem(`markscheme:${location.pathname}:theme`) ?? "";
