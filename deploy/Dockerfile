# Build from the repository's root: docker build --file deploy/Dockerfile --tag tenantry .
FROM node:24-bookworm-slim AS build
WORKDIR /opt/tenantry
COPY . .
# The optional packages go in the image too, since Tenantry looks for them beside itself.
RUN npm ci && npm install --save-prod --ignore-scripts @slack/web-api nodemailer openid-client \
  && npm prune --omit=dev --ignore-scripts && chmod +x dist/cli/main.js

FROM node:24-bookworm-slim
# An agent's shell sees what is installed under /usr, so add its programs here, and the "apt" packages that environments name.
# Installs of packages use this pip, and the image's own npm. One that must be compiled also needs build-essential and python3-dev.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap socat tini ca-certificates curl git jq unzip python3 python3-pip \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/tenantry/package.json /opt/tenantry/
COPY --from=build /opt/tenantry/node_modules /opt/tenantry/node_modules
COPY --from=build /opt/tenantry/dist /opt/tenantry/dist
COPY --from=build /opt/tenantry/examples /opt/tenantry/examples
RUN ln -s /opt/tenantry/dist/cli/main.js /usr/local/bin/tenantry && install -d -o node -g node /data

# Bubblewrap needs no privilege, but the container must be run with these, or it cannot make namespaces and mount /proc:
#   --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined
USER node
# Mount or copy your project, with its tenantry.config.ts, here.
WORKDIR /app
VOLUME /data
EXPOSE 7400
HEALTHCHECK --interval=10s --start-period=60s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:7400/readyz"]
ENTRYPOINT ["tini", "--", "tenantry"]
CMD ["serve", "--host", "0.0.0.0", "--data", "/data"]
