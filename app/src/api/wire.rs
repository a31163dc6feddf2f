//! Declares server functions. In the browser they share one request's code, where Leptos would make a
//! copy of it for each.

/// Takes `"ENDPOINT" name(arguments) -> Output { what the server does }`, any number of times.
macro_rules! server_functions {
    ($($endpoint:tt $name:ident($($argument:ident: $type:ty),*) -> $output:ty $body:block)*) => {$(
        // The command line sends `name::with(..)`, whose `ServerFn` has the path and the output.
        #[cfg(feature = "ssr")]
        pub mod $name {
            use leptos::{prelude::server, server_fn::codec::Json};

            use super::*;

            #[server(name = Arguments, endpoint = $endpoint, input = Json)]
            pub async fn $name($($argument: $type),*) -> Result<$output, ApiError> $body

            #[allow(dead_code, reason = "only some are exported")]
            pub fn with($($argument: $type),*) -> Arguments {
                Arguments { $($argument),* }
            }
        }
        #[cfg(feature = "ssr")]
        pub use $name::$name;

        #[cfg(not(feature = "ssr"))]
        pub fn $name($($argument: $type),*) -> impl Future<Output = Result<$output, ApiError>> + Send {
            #[derive(serde::Serialize)]
            struct Arguments {
                $($argument: $type),*
            }
            let body = serde_json::to_string(&Arguments { $($argument),* });
            $crate::api::wire::call(concat!("/api/", $endpoint), body.ok())
        }
    )*};
}
pub(crate) use server_functions;

#[cfg(not(feature = "ssr"))]
pub use browser::call;

#[cfg(not(feature = "ssr"))]
mod browser {
    use berth_model::{Field, Problem};
    use futures::{FutureExt, future::BoxFuture};
    use leptos::server_fn::{
        client::{Client, browser::BrowserClient},
        request::{ClientReq, browser::BrowserRequest},
        response::ClientRes,
    };
    use serde::de::DeserializeOwned;

    use crate::api::ApiError;

    const JSON: &str = "application/json";

    /// Nothing is sent before the first poll.
    pub fn call<T: DeserializeOwned>(
        path: &'static str,
        body: Option<String>,
    ) -> impl Future<Output = Result<T, ApiError>> + Send {
        post(path, body).map(|reply| read(&reply?))
    }

    /// What cannot be read is half an answer, or a proxy's.
    fn read<T: DeserializeOwned>(reply: &str) -> Result<T, ApiError> {
        serde_json::from_str(reply).map_err(|_| Problem::Offline.into())
    }

    fn post(
        path: &'static str,
        body: Option<String>,
    ) -> BoxFuture<'static, Result<String, ApiError>> {
        Box::pin(async move {
            let body = body.ok_or(Problem::Malformed(Field::Request))?;
            let request =
                <BrowserRequest as ClientReq<ApiError>>::try_new_post(path, JSON, JSON, body)?;
            let response = <BrowserClient as Client<ApiError>>::send(request).await?;
            let has_failed = ClientRes::<ApiError>::status(&response) >= 400;
            let reply = ClientRes::<ApiError>::try_into_string(response).await?;
            if has_failed {
                Err(read(&reply)?)
            } else {
                Ok(reply)
            }
        })
    }
}
