{-# LANGUAGE CPP #-}
{-# OPTIONS_GHC -fno-full-laziness #-}

-- | Hands out stable pointers to closures whose names and lines the tests know.
module Main (main, table, scale, (<+>)) where

import Control.Exception (evaluate)
import Control.Monad (forM_, void)
import Foreign (castStablePtrToPtr, newStablePtr, ptrToWordPtr)
import System.Environment (getArgs)
import System.IO
#if __GLASGOW_HASKELL__ >= 906
import GHC.InfoProv (whereFrom)
#elif __GLASGOW_HASKELL__ >= 902
import GHC.Stack.CCS (whereFrom)
#endif

data Word1 = Empty | Unboxed {-# UNPACK #-} !Int

table :: [Int]
table = map (* 2) [1 .. 100] -- the CAF
{-# NOINLINE table #-}

scale :: Int -> Maybe Int
scale n = if n < 0 then Nothing else Just (length (show n) * n) -- the thunk
{-# NOINLINE scale #-}

(<+>) :: Int -> Int -> Int
a <+> b = a `div` b + b
{-# NOINLINE (<+>) #-}

share :: String -> a -> IO ()
share name value = do
  pointer <- newStablePtr value
  putStrLn (name ++ " sp:" ++ show (toInteger (ptrToWordPtr (castStablePtrToPtr pointer))))

-- | Has the runtime look in its info-table map, which it rearranges the first time.
lookUp :: a -> IO Bool
#if __GLASGOW_HASKELL__ >= 902
lookUp value = not . null <$> whereFrom value
#else
lookUp _ = pure False
#endif

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  n <- length <$> getArgs
  scaled <- evaluate (scale n)
  forM_ scaled (share "thunk")
  share "operator" (<+>)
  share "library" (words :: String -> [String])
  share "static" (Empty, Unboxed 0, Unboxed 5000000)
  void (evaluate (sum table))
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ requests $ \_ -> mapM lookUp scaled >>= print
  print (table !! n)
