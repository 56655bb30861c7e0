
// A bookmark holds the token of an earlier run. It works again once this browser has opened the new address.
if (localStorage.token && localStorage.token !== token) {
  const url = new URL(location);
  url.searchParams.set("token", localStorage.token);
  location.replace(url);
}
